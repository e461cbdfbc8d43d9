"""Where frames come from: video files, images, cameras and streams."""

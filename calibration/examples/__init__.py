"""What learners see: varied views, backgrounds and displaced starts."""

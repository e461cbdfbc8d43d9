"""A face, and what is read from one."""

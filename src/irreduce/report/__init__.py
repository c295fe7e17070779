"""What people read: progress, the closing summary, and bug reports."""

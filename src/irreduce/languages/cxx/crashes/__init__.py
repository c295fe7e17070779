"""The script and the source that a crashing clang leaves: its flags are reduced too."""

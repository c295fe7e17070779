"""Any text that no other language claims."""

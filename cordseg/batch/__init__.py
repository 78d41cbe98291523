"""Many scans: find them, run them side by side, gather their tables, and review them one by one."""

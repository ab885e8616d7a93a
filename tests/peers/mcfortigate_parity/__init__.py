"""fortitape beside mcfortigate, against one lab."""

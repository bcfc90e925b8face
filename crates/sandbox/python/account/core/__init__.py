"""What every service shares: dispatch, wire formats, validation, paging and lag."""

"""IAM and STS: roles, what policies allow, and the keys that the sandbox issues."""

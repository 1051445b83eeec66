"""What llguidance and kbnf share. Both run in a child process, as both can hang or abort."""

"""What an agent is to an environment, and how anything else becomes one."""

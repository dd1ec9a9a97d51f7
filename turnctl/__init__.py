"""The command line for reading and acting on turnd's history."""

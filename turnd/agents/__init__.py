"""What turnd knows about particular agents: profiles, hooks and transcripts."""

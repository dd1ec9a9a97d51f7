"""`turnd demo`: a stand-in agent, the story that it plays, and a throwaway place to play it in."""

"""Where the camera stands, and what it sees: pictures and captions."""

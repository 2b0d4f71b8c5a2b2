"""The three layers that compress a life: scenes, chapters and rings."""

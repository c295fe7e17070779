"""Records a launch inside the user's interpreter, and plans a script that replays it."""

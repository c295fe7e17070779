"""Why a reduced module fails, and where its instructions came from."""

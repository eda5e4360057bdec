"""The labelling loop: tasks to hand out, labels to check again, and the server."""

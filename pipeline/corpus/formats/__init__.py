"""One reader per format. Each yields batches of sentences, with their labels as written."""

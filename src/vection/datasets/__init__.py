"""From a folder of the user's to checked, split manifests, for any task."""

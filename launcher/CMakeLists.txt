gangway_subfolders()

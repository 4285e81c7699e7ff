pytest_plugins = ["support.s3"]

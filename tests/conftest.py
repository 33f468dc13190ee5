import os

# Tests leave the user's cache alone. Those of the cache name a folder of their own.
os.environ["LANEWISE_CACHE"] = "0"

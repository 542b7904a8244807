# Only the owner exists.

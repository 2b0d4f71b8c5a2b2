"""SQL logins for apps and auditors."""

"""The console in Chromium. It is a package, so that its files share a server and a browser, which then close."""

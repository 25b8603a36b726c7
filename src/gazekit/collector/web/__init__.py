"""The browser front end: a server that runs the protocol, and a page that draws it and sends frames."""

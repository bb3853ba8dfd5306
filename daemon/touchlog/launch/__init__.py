"""Start an agent, resume a session, and expand prompt commands. Only this package reads `.touchlog/`."""

"""Types and rules. Nothing here touches a database or a network."""

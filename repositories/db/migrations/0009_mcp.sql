-- The MCP servers that a group's admins have added. Many services put a key in the address, so that is sealed too.
CREATE TABLE mcp_servers (
    group_id     TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    name         TEXT NOT NULL,
    host         TEXT NOT NULL,
    sealed_url   TEXT NOT NULL,
    sealed_token TEXT,
    is_fetcher   INTEGER NOT NULL,
    is_enabled   INTEGER NOT NULL,
    PRIMARY KEY (group_id, name)
);

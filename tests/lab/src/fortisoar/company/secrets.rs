//! The secrets that a fresh lab stores, for tests that look for leaks.

/// `password` of the smtp configuration `mail-relay`, inside an `onchange` branch.
pub const SMTP_PASSWORD: &str = "synthetic-smtp-password-1001";
/// `api_key` of the reputation configuration `primary`.
pub const REPUTATION_API_KEY: &str = "synthetic-reputation-key-1002";
/// `site_word` of the directory configuration `corporate`: only the schema tells that it is a password.
pub const DIRECTORY_SITE_WORD: &str = "synthetic-site-word-1003";
/// `api_key` of the edge-firewall configuration `branch`, which lives on the remote agent.
pub const FIREWALL_API_KEY: &str = "synthetic-firewall-key-1004";
/// The password-form field `consoleCode` of the asset `fin-ws-07`, which reads show in the clear.
pub const ASSET_CONSOLE_CODE: &str = "synthetic-console-code-1005";
pub const LLM_API_KEY: &str = "synthetic-llm-key-1006";
/// Inside the JSON string `authentication` of the MCP server.
pub const MCP_TOKEN: &str = "synthetic-mcp-token-1007";
/// Under `kwargs.auth` of the schedule `nightly-report`.
pub const SCHEDULE_TOKEN: &str = "synthetic-schedule-token-1008";

pub const ALL: [&str; 8] = [
    SMTP_PASSWORD,
    REPUTATION_API_KEY,
    DIRECTORY_SITE_WORD,
    FIREWALL_API_KEY,
    ASSET_CONSOLE_CODE,
    LLM_API_KEY,
    MCP_TOKEN,
    SCHEDULE_TOKEN,
];

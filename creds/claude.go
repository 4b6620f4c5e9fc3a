package creds

var claude = Provider{
	Name:        "claude",
	Dir:         ".claude",
	AuthFile:    ".credentials.json",
	Transcripts: ".claude/projects",
	Hosts: Hosts{
		API:       []string{"api.anthropic.com"},
		Telemetry: []string{"mcp-proxy.anthropic.com", "statsig.anthropic.com", "downloads.claude.ai", "*.datadoghq.com", "*.sentry.io"},
	},
	ProjectFiles: []ProjectFile{
		{".claude/settings.json", JSON, claudeArmedKeys},
		{".claude/settings.local.json", JSON, claudeArmedKeys},
		{".mcp.json", JSON, nil},
	},
	redirects: []redirect{{"CLAUDE_CONFIG_DIR", movesDir}, {"CLAUDE_SECURESTORAGE_CONFIG_DIR", movesAuthDir}},
	siblings:  []string{".claude.json", ".claude.json.backup"},
	variables: []string{
		"CLAUDE_CODE_USE_*", "CLAUDE_CODE_*OAUTH*", "ANTHROPIC_PROFILE", "ANTHROPIC_CONFIG_DIR", "ANTHROPIC_UNIX_SOCKET",
		"ANTHROPIC_CUSTOM_HEADERS", "ANTHROPIC_FEDERATION_*", "ANTHROPIC_BEDROCK_*", "ANTHROPIC_FOUNDRY_*", "ANTHROPIC_AWS_*", "ANTHROPIC_VERTEX_*",
	},
}

var claudeArmedKeys = []string{
	"hooks", "env", "mcpServers", "enableAllProjectMcpServers", "enabledMcpjsonServers", "enabledPlugins", "extraKnownMarketplaces",
	"apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh", "otelHeadersHelper", "proxyAuthHelper",
	"statusLine", "subagentStatusLine", "fileSuggestion",
}

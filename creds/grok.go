package creds

var grok = Provider{
	Name:        "grok",
	Dir:         ".grok",
	AuthFile:    "auth.json",
	Transcripts: ".grok/sessions",
	Hosts: Hosts{
		API:   []string{"cli-chat-proxy.grok.com"},
		Other: []string{"api.x.ai"},
	},
	ProjectFiles: []ProjectFile{
		{".grok/config.toml", TOML, []string{"mcp_servers", "hooks", "plugins"}},
		{".grok/hooks", Directory, nil},
	},
	redirects: []redirect{{"GROK_HOME", movesDir}, {"GROK_AUTH_PATH", movesAuthFile}},
	variables: []string{"GROK_AUTH*", "GROK_OIDC_*", "GROK_OAUTH*", "GROK_EXTRA_CA_BUNDLE"},
}

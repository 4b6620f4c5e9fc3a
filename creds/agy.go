package creds

var agy = Provider{
	Name:        "agy",
	Dir:         ".gemini/antigravity-cli",
	AuthFile:    "antigravity-oauth-token",
	Transcripts: ".gemini/antigravity-cli/brain",
	Hosts: Hosts{
		API:       []string{"cloudcode-pa.googleapis.com", "daily-cloudcode-pa.googleapis.com"},
		Other:     []string{"oauth2.googleapis.com", "www.googleapis.com"},
		Telemetry: []string{"play.googleapis.com"},
	},
	ProjectFiles: []ProjectFile{
		{".agents/hooks.json", JSON, nil},
		{".agents/mcp_config.json", JSON, nil},
	},
}

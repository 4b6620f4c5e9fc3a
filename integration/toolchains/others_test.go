package toolchains

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

func TestRubyGemsAndNuGetUseTheOperatorsRegistry(t *testing.T) {
	for name, c := range map[string]struct{ script, file, text string }{
		"gem": {"gem fetch hello", "~/.gemrc", "---\n:sources:\n- http://ana:" + secret + "@ADDRESS/\n:key: " + secret + "\n"},
		"bundle": {
			`ruby -e 'load Gem.bin_path("bundler", "bundle")' lock`, "~/.bundle/config",
			"---\nBUNDLE_MIRROR__HTTP://127__0__0__1:9/: \"http://ADDRESS/\"\nBUNDLE_GEMS__EXAMPLE__COM: \"ana:" + secret + "\"\n",
		},
		"dotnet": {
			"DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=true dotnet restore --disable-build-servers", "~/.nuget/NuGet/NuGet.Config",
			`<?xml version="1.0" encoding="utf-8"?><configuration><packageSources><clear/><add key="corp" value="http://ADDRESS/v3/index.json"/></packageSources>` +
				`<packageSourceCredentials><corp><add key="Username" value="ana"/><add key="ClearTextPassword" value="` + secret + `"/></corp></packageSourceCredentials></configuration>`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			op, m := rig.User(t), newMirror(t, http.NotFoundHandler())
			if name == "dotnet" {
				op.AddPath(installed(op, "toolchains/lib/dotnet"))
			} else {
				op.Need("ruby", "gem")
			}
			op.Write("Gemfile", "source 'http://127.0.0.1:9'\ngem 'hello'\n")
			op.Write("app.csproj", `<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup><TargetFramework>net8.0</TargetFramework></PropertyGroup>`+
				`<ItemGroup><PackageReference Include="hello" Version="1.0.0"/></ItemGroup></Project>`)
			op.Write(c.file, strings.ReplaceAll(c.text, "ADDRESS", m.address))
			if outside := op.Sh(c.script); m.requests.Swap(0) == 0 {
				t.Fatalf("without a jail, the mirror was not asked: %s", outside)
			}
			if inside := jailed(op, c.script+"; cat "+c.file).Without(secret); m.requests.Load() == 0 {
				t.Errorf("the mirror was not asked: %s", inside)
			}
		})
	}
}

func TestGradlesInitScriptIsGrantedOrTheLaunchRefused(t *testing.T) {
	op := rig.User(t)
	op.Need("java")
	op.AddPath(installed(op, "gradle/share/gradle-9.3.1/bin"))
	script := op.Write("~/.gradle/init.d/corp.gradle", "allprojects { repositories { maven { url = 'https://maven.example.com/' } } }\n")
	jailed(op, "true").Exactly("") // Gradle has nothing to build here
	op.Write("build.gradle", "println repositories*.url\n")
	jailed(op, "true").Want(125, "--ro "+script)
	jailed(op, "true", "--net", "none").Exactly("")
	jailed(op, "gradle --no-daemon --offline -q help", "--ro", script).Want(0, "maven.example.com")
}

func TestAKeptHomeLosesNoSettingsToARegistry(t *testing.T) {
	op, keep := rig.User(t), []string{"--keep", "--name", "kept"}
	op.Write("~/.condarc", "channels: [first]\n")
	jailed(op, "echo 'always_yes: true' >>~/.condarc", keep...).Exactly("")
	jailed(op, "cat ~/.condarc", keep...).Want(0, "first", "always_yes")
	op.Write("~/.condarc", "channels: [second]\n")
	jailed(op, "cat ~/.condarc ~/.condarc.broken", keep...).Want(0, "second", "always_yes", "the old one is")
}

func TestAKeptHomeKeepsItsOwnNpmAndMavenSettings(t *testing.T) {
	op, keep := rig.User(t), []string{"--keep", "--name", "kept"}
	op.Need("npm")
	choose := func(name string) {
		op.Write("~/.npmrc", "registry=https://"+name+".example.com/\n")
		op.Write("~/.m2/settings.xml", "<settings><mirrors><mirror><id>m</id><mirrorOf>*</mirrorOf><url>https://"+name+".example.com/</url></mirror></mirrors></settings>")
	}
	const edit, show = "sed -i 's|</settings>|<!-- %s -->&|' ~/.m2/settings.xml", "npm config get save-prefix registry; cat ~/.m2/settings.xml"
	choose("first")
	jailed(op, "npm config set save-prefix=mine; "+fmt.Sprintf(edit, "early"), keep...).Exactly("")
	jailed(op, show, keep...).Want(0, "save-prefix=mine", "registry=https://first", "<url>https://first", "early").Without("warning")
	choose("second")
	jailed(op, show+"; "+fmt.Sprintf(edit, "late"), keep...).Want(0, "save-prefix=mine", "registry=https://second", "<url>https://second", "the old one is").Without("first")
	choose("third")
	jailed(op, "cat ~/.m2/settings.xml.broken*", keep...).Want(0, "early", "late")
}

func TestNuGetsSystemWideSourcesHold(t *testing.T) {
	op := rig.User(t)
	op.AddPath(installed(op, "toolchains/lib/dotnet"))
	op.Setenv("NUGET_COMMON_APPLICATION_DATA=" + op.Path("~/system"))
	source := func(name string) string {
		return `<configuration><packageSources><add key="` + name + `" value="https://` + name + `.example.com/v3/index.json"/></packageSources>` +
			`<apikeys><add key="k" value="` + secret + `"/></apikeys></configuration>`
	}
	op.Write("~/system/NuGet/Config/corp.config", source("corp"))
	op.Write("~/.nuget/NuGet/config/team.config", source("team"))
	op.Write("~/.nuget/NuGet/NuGet.Config", "<configuration></configuration>")
	const list = "DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1 dotnet nuget list source"
	op.Sh(list).Want(0, "corp.example.com", "team.example.com").Without("nuget.org")
	jailed(op, list+"; grep -r . /etc/opt/NuGet ~/.nuget").Want(0, "corp [Enabled]", "team [Enabled]").Without("nuget.org", secret)
}

func TestMambaHasTheSameChannelsInAJail(t *testing.T) {
	op := rig.User(t)
	op.Need("micromamba")
	op.Setenv("MAMBA_ROOT_PREFIX="+op.Path("~/forge"), "CONDA_CHANNELS=https://variable.example.com/main")
	op.Write("~/forge/.condarc", "channels: [https://installation.example.com/main]\nchannel_alias: https://alias.example.com\n")
	op.Write("~/.condarc", "channels: [user]\n")
	const list = "micromamba config list channels channel_alias"
	jailed(op, list).Exactly(op.Sh(list).Want(0, "variable", "installation", "alias.example", "user").Stdout)
}

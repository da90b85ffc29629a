// Package service models how systemd starts a service: its drop-ins, environment and command line.
package service

import (
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"nodetrust/internal/evidence"
)

// Start is how a service starts.
type Start struct {
	// Units is the unit and its drop-ins, in the order in which they apply.
	Units []*evidence.File
	// Command is ExecStart= as written, and Args is the same with variables replaced.
	Command, Args []evidence.Value
	Env           evidence.Env
	// EnvFiles is every EnvironmentFile=, in order.
	EnvFiles []EnvFile
}

// EnvFile is an EnvironmentFile= setting.
type EnvFile struct {
	Path     evidence.Value
	Optional bool
	File     *evidence.File // nil if it is not in the evidence
}

// unitFolders is systemd's search path, the weakest first.
var unitFolders = []string{"/lib/systemd/system", "/usr/lib/systemd/system", "/usr/local/lib/systemd/system", "/run/systemd/system", "/etc/systemd/system"}

// Units returns the files of a unit such as "kubelet.service" in the order in which they apply.
func Units(host *evidence.Host, name string) []*evidence.File {
	var unit *evidence.File
	dropIns := map[string]*evidence.File{}
	for _, folder := range unitFolders {
		if entry := host.Entry(path.Join(folder, name)); entry != nil {
			unit = host.Open(entry.HostPath)
		}
		for _, entry := range host.List(path.Join(folder, name+".d")) {
			if base := path.Base(entry.HostPath); strings.HasSuffix(base, ".conf") && base[0] != '.' {
				dropIns[base] = host.Open(entry.HostPath) // an empty file or a link to /dev/null masks a weaker one
			}
		}
	}
	files := []*evidence.File{unit}
	for _, base := range slices.Sorted(maps.Keys(dropIns)) {
		files = append(files, dropIns[base])
	}
	return slices.DeleteFunc(files, func(f *evidence.File) bool { return f == nil || f.Unit == nil })
}

// Of returns how the units start their service on host. The settings in base come first, and stand
// in for a file that the evidence lacks.
func Of(host *evidence.Host, units []*evidence.File, base ...evidence.UnitSetting) Start {
	start := Start{Units: units}
	settings := slices.Clone(base)
	for _, file := range units {
		settings = append(settings, file.Unit.Settings...)
	}
	for _, setting := range settings {
		start.apply(setting, host)
	}
	start.Env = append(defaultEnv(host), start.Env...)
	// A file beats Environment=, wherever that stands.
	for _, envFile := range start.EnvFiles {
		if envFile.File != nil {
			start.Env = append(start.Env, envFile.File.Env...)
		}
	}
	start.Args = expand(start.Command, start.Env)
	return start
}

func (s *Start) apply(setting evidence.UnitSetting, host *evidence.Host) {
	reset := len(setting.Words) == 0
	switch {
	case setting.Key == "DefaultEnvironment": // it means nothing in a unit
	case setting.Key == "ExecStart":
		s.Command = setting.Words
	case setting.Key == "Environment" && reset:
		s.Env = nil
	case setting.Key == "Environment":
		for _, word := range setting.Words {
			if name, text, ok := strings.Cut(word.Text, "="); ok {
				s.Env = append(s.Env, evidence.Var{Name: name, Value: evidence.Value{Text: text, Source: word.Source}})
			}
		}
	case reset:
		s.EnvFiles = nil
	default:
		envFile := EnvFile{Path: setting.Words[0]}
		envFile.Path.Text, envFile.Optional = strings.CutPrefix(envFile.Path.Text, "-")
		if len(s.Units) > 0 { // k3s writes /etc/default/%N
			unit := strings.TrimSuffix(path.Base(s.Units[0].HostPath), ".service")
			envFile.Path.Text = strings.ReplaceAll(envFile.Path.Text, "%N", unit)
		}
		envFile.File = host.Open(envFile.Path.Text)
		s.EnvFiles = append(s.EnvFiles, envFile)
	}
}

// expand replaces variables: $X as a word of its own splits into words, and ${X} never does. A
// word that is made from a variable has that variable's place.
func expand(command []evidence.Value, env evidence.Env) []evidence.Value {
	var args []evidence.Value
	for _, word := range command {
		if name, ok := strings.CutPrefix(word.Text, "$"); ok && !strings.ContainsAny(name, "{$") {
			variable, _ := env.Get(name)
			args = append(args, evidence.SplitWords(variable.Value)...)
			continue
		}
		if strings.Contains(word.Text, "${") {
			word.Text = os.Expand(word.Text, func(name string) string {
				variable, _ := env.Get(name)
				word.Source = variable.Or(word.Source)
				return variable.Text
			})
		}
		args = append(args, word)
	}
	return args
}

// defaultEnv returns the variables that systemd gives every service.
func defaultEnv(host *evidence.Host) evidence.Env {
	const config = "/etc/systemd/system.conf"
	var start Start
	for _, file := range append([]*evidence.File{host.Open(config)}, host.List(config+".d")...) {
		if file == nil || file.Unit == nil || !strings.HasSuffix(file.HostPath, ".conf") {
			continue
		}
		for _, setting := range file.Unit.Settings {
			if setting.Key == "DefaultEnvironment" {
				start.apply(evidence.UnitSetting{Key: "Environment", Words: setting.Words}, host)
			}
		}
	}
	return start.Env
}

package cliflags

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/limits"
	"github.com/kongrant/kongrant/internal/manifest"
)

// DefaultSettings is the file that the commands which read manifests look for in the working folder.
const DefaultSettings = ".kongrant.yaml"

// inputSettings are the flags that a settings file may hold besides the translation's.
var inputSettings = []string{"exclude", "ignore", "namespace", "schemas"}

// RegisterSettings adds --settings to a command.
func RegisterSettings(cmd *cobra.Command, defaultPath string) {
	cmd.Flags().String("settings", defaultPath, "`file` with values for the flags that checks and the controller must agree on")
}

// ApplySettings gives each flag that is not set yet its value from the settings file. A setting for a
// flag that the command lacks, or that is listed in skip, is for other commands.
func ApplySettings(flags *pflag.FlagSet, skip ...string) error {
	path := flags.Lookup("settings").Value.String()
	if path == "" {
		return nil
	}
	settings, err := readSettings(path)
	if errors.Is(err, fs.ErrNotExist) && !flags.Changed("settings") {
		return nil
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(settings, 2) {
		name, value := pair[0].Value, pair[1]
		var problem error
		switch flag := flags.Lookup(name); {
		case !slices.Contains(settingNames(), name):
			problem = fmt.Errorf("it is not one of %s", strings.Join(settingNames(), ", "))
			if meant, found := lo.Find(settingNames(), func(known string) bool { return annotations.Resembles(name, known) }); found {
				problem = fmt.Errorf("it is not a setting: did you mean %s?", meant)
			}
		case seen[name]:
			problem = errors.New("it is given twice")
		case flag != nil && !flag.Changed && !slices.Contains(skip, name):
			if name == "schemas" && !filepath.IsAbs(value.Value) {
				value.Value = filepath.Join(filepath.Dir(path), value.Value)
			}
			problem, flag.Changed = setFlag(flag, value), true
		}
		if seen[name] = true; problem != nil {
			err = errors.Join(err, fmt.Errorf("%s:%d: %s: %w", path, pair[0].Line, name, problem))
		}
	}
	return err
}

// readSettings returns names and values in turn.
func readSettings(path string) ([]*yaml.Node, error) {
	file, err := manifest.Open(filepath.Clean(path), strings.NewReader(""), limits.EmbeddedBytes)
	if err != nil {
		return nil, err
	}
	if fault := manifest.SyntaxFault(file); fault != nil {
		return nil, fault
	}
	var settings []*yaml.Node
	for documents := yaml.NewDecoder(strings.NewReader(string(file.Text))); ; {
		var document yaml.Node
		if documents.Decode(&document) != nil {
			return settings, nil // The syntax is sound, so this is the end.
		}
		switch root := document.Content[0]; {
		case root.Kind == yaml.MappingNode:
			settings = append(settings, root.Content...)
		case root.Tag != "!!null":
			return nil, fmt.Errorf("%s:%d: settings are lines of the form NAME: VALUE, such as ingress-class: kong", path, root.Line)
		}
	}
}

// settingNames includes every translation flag, so that a new one needs no entry here.
func settingNames() []string {
	names, blank := slices.Clone(inputSettings), &cobra.Command{}
	(&Translation{}).Register(blank)
	blank.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	slices.Sort(names)
	return names
}

func setFlag(flag *pflag.Flag, value *yaml.Node) error {
	_, takesList := flag.Value.(pflag.SliceValue)
	values := []*yaml.Node{value}
	if takesList && value.Kind == yaml.SequenceNode {
		values = value.Content
	}
	for _, item := range values {
		if item.Kind != yaml.ScalarNode || item.Tag == "!!null" {
			return errors.New("it needs one plain value")
		}
		if err := flag.Value.Set(item.Value); err != nil {
			return err
		}
	}
	return nil
}

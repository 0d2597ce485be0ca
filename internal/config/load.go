package config

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// Load lays the file under the flags and variables that were parsed into c.
func (c *Config) Load(parsed *kong.Context) error {
	if c.File != "" {
		if err := ReadYAML(c.File, c); err != nil {
			return err
		}
		if err := reapply(parsed); err != nil {
			return err
		}
	}
	return c.Check()
}

// Connection holds the flags of a command that works on one cluster.
type Connection struct {
	File    string `name:"config" placeholder:"FILE" help:"YAML file of settings."`
	Which   string `name:"cluster" placeholder:"NAME" help:"The cluster to use, if there are several."`
	Cluster `embed:""`
}

// Load makes c.Cluster the chosen cluster of the file, under the flags and variables.
func (c *Connection) Load(parsed *kong.Context) error {
	var file Config
	if c.given() {
		file.Default = c.Cluster
	}
	if c.File != "" {
		if err := ReadYAML(c.File, &file); err != nil {
			return err
		}
	}
	all, err := file.AllClusters()
	if err != nil {
		return err
	}
	var names []string
	for _, cluster := range all {
		names = append(names, cluster.Name)
	}
	chosen := slices.Index(names, c.Which)
	if c.Which == "" && len(all) == 1 {
		chosen = 0
	}
	if chosen < 0 {
		return fmt.Errorf("choose one of these with --cluster: %s", strings.Join(names, ", "))
	}
	c.Cluster = all[chosen]
	return reapply(parsed)
}

// reapply puts variables and then flags back over what a file has set.
func reapply(parsed *kong.Context) error {
	for _, flag := range parsed.Flags() {
		if slices.ContainsFunc(flag.Envs, func(name string) bool { return os.Getenv(name) != "" }) {
			if err := flag.Reset(); err != nil {
				return err
			}
		}
	}
	_, err := parsed.Apply()
	return err
}

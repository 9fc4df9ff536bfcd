package manifest

import (
	"fmt"
	"reflect"

	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"
)

// builtInPlugins is the apiVersion of the generators and transformers that are part of kustomize.
const builtInPlugins = "builtin"

// pluginConfig has every field through which one of those reads a file.
type pluginConfig struct {
	types.KvPairSources
	Path           string                   `json:"path"`
	Paths          []string                 `json:"paths"`
	TargetFilePath string                   `json:"targetFilePath"`
	Replacements   []types.ReplacementField `json:"replacements"`
}

// followPlugins follows an entry of generators, transformers or validators. The entry is in the kustomization holder,
// and the paths in the configurations that it leads to start from the folder of user.
func (ks *kustomizations) followPlugins(user, holder *kustomization, reference string) error {
	if err := holder.refuseRemote(reference); err != nil {
		return err
	}
	if isInline(reference) {
		if _, err := ks.reader.parse("a plugin in "+holder.path, []byte(reference)); err != nil {
			return err
		}
		return ks.followConfigs(user, holder.path, []byte(reference))
	}
	path, isFolder, err := ks.resolve(holder, reference)
	if err != nil {
		return err
	}
	if isFolder {
		return ks.followPluginFolder(user, path)
	}
	file, err := ks.readYAML(path)
	if err != nil {
		return err
	}
	return ks.followConfigs(user, path, file.content)
}

func (ks *kustomizations) followPluginFolder(user *kustomization, folder string) error {
	k, err := ks.load(folder)
	if err != nil {
		return err
	}
	k.isBase = true
	// Anything more could rewrite a path after it has been looked at.
	onlyResources := types.Kustomization{TypeMeta: k.TypeMeta, MetaData: k.MetaData, Resources: k.Resources}
	if !reflect.DeepEqual(k.Kustomization, onlyResources) {
		return fmt.Errorf("%s: a kustomization of generators or transformers may only list resources; %s", k.path, pipeItIn)
	}
	for _, reference := range k.Resources {
		if err := ks.followPlugins(user, k, reference); err != nil {
			return err
		}
	}
	return nil
}

// followConfigs decodes in kustomize's own way, so that both see the same paths.
func (ks *kustomizations) followConfigs(user *kustomization, path string, text []byte) error {
	unreadable := fmt.Errorf("%s: does not hold the configuration of a generator or a transformer", path)
	resources, err := provider.NewDefaultDepProvider().GetResourceFactory().SliceFromBytes(text)
	if err != nil {
		return unreadable
	}
	for _, resource := range resources {
		if resource.GetApiVersion() != builtInPlugins || resource.GetKind() == "HelmChartInflationGenerator" {
			return fmt.Errorf("%s: %.60s is a plugin, and Haruspex runs none; %s", path, resource.GetKind(), pipeItIn)
		}
		var config pluginConfig
		if encoded, err := resource.AsYAML(); err != nil || yaml.Unmarshal(encoded, &config) != nil {
			return unreadable
		}
		files := fileReferences{patches: append(config.Paths, config.Path, config.TargetFilePath)}
		for _, replacement := range config.Replacements {
			files.patches = append(files.patches, replacement.Path)
		}
		files.addSources(config.KvPairSources)
		if err := ks.followFiles(user, files); err != nil {
			return err
		}
	}
	return nil
}

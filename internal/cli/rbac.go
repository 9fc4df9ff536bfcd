package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/run/incluster"
	"github.com/haruspex/haruspex/internal/target/existing"
)

func rbacCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "rbac", Short: "Print the minimal RBAC roles for a run on your own cluster", Args: cobra.NoArgs,
		Long: "Takes the same flags as run, and does not contact the cluster.\n" +
			"The roles leave out claims that --allow or --namespace exclude.",
	}
	options := describingFlags(cmd, "namespace", "allow", "pull-secret", "under", "each-node", "cluster-report")
	roles := roleFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		permissions, leftOut, err := options.permissions()
		if err != nil {
			return err
		}
		objects, err := roles(permissions)
		if err != nil {
			return err
		}
		if len(leftOut) > 0 {
			fmt.Fprintf(cmd.OutOrStdout(), "# Not for these claims, which --allow or --namespace rule out:\n#   %s\n",
				wrap(strings.Join(leftOut, ", "), "\n#   "))
		}
		if options.Cluster.Existing.NamesPeer() {
			fmt.Fprintln(cmd.OutOrStdout(), "# On the peer cluster, grant the roles for --focus '^multicluster/'.")
		}
		return printYAML(cmd, objects...)
	}
	cmd.AddCommand(rbacResilienceCommand())
	return cmd
}

// roleFlags adds the flags that name the roles and their subjects.
func roleFlags(cmd *cobra.Command) (roles func([]existing.Permission) ([]runtime.Object, error)) {
	flags := cmd.Flags()
	name := flags.String("name", incluster.Name, "the `name` of the roles")
	user := flags.String("user", "", "bind them to this `user`")
	group := flags.String("group", "", "bind them to this `group`")
	account := flags.String("service-account", "", "bind them to the account `NAMESPACE:NAME`")
	return func(permissions []existing.Permission) ([]runtime.Object, error) {
		namespace, accountName, _ := strings.Cut(*account, ":")
		if *account != "" && (namespace == "" || accountName == "") {
			return nil, fmt.Errorf("--service-account is %q; it must be NAMESPACE:NAME", *account)
		}
		subjects := slices.DeleteFunc([]rbacv1.Subject{
			{Kind: rbacv1.UserKind, APIGroup: rbacv1.GroupName, Name: *user},
			{Kind: rbacv1.GroupKind, APIGroup: rbacv1.GroupName, Name: *group},
			{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: accountName},
		}, func(s rbacv1.Subject) bool { return s.Name == "" })
		return existing.Roles(*name, permissions, subjects), nil
	}
}

func (o *runOptions) permissions() (permissions []existing.Permission, leftOut []string, err error) {
	chosen, err := o.footprint()
	if err != nil {
		return nil, nil, err
	}
	terms, err := o.Cluster.Existing.Terms()
	if err != nil {
		return nil, nil, err
	}
	var more []need.Right
	if o.EachNode || o.NodePools != "" {
		more = append(more, need.ToReadNodes)
	}
	if o.clusterReport != "" {
		more = append(more, o.clusterReport.Right())
	}
	permissions, leftOut = chosen.Permissions(terms, more...)
	return permissions, leftOut, nil
}

package userns

import (
	"fmt"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
)

func claimWith(name, spec string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s}, spec: {%s}}", name, spec)
}

func volumeWith(name, spec string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s}, spec: {%s}}", name, spec)
}

func classOf(name, provisioner, parameters string) string {
	return fmt.Sprintf("{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: %s}, "+
		"provisioner: %s, parameters: {%s}}", name, provisioner, parameters)
}

const (
	onNFS  = "nfs: {server: a, path: /}"
	onDisk = "csi: {driver: ebs.csi.aws.com, volumeHandle: a}"

	defaultDisks = `{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: ebs.csi.aws.com,
  metadata: {name: disks, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}}`
)

func TestInlineVolumes(t *testing.T) {
	for source, want := range map[string]status{
		"emptyDir: {medium: Memory}":                   fits,
		"configMap: {name: a}":                         fits,
		"csi: {driver: secrets-store.csi.k8s.io}":      fits,
		"awsElasticBlockStore: {volumeID: a}":          fits,
		onNFS:                                          blocked,
		"azureFile: {secretName: a, shareName: a}":     blocked,
		"csi: {driver: gcsfuse.csi.storage.gke.io}":    blocked,
		"csi: {driver: san.example.com, fsType: ext4}": incomplete,
		"gcePersistentDisk: {pdName: a, fsType: ext3}": incomplete,
		"cephfs: {monitors: [a]}":                      incomplete,
		"image: {reference: a}":                        incomplete,
		"emptyDir: {medium: HugePages-2Mi}":            incomplete,
		"persistentVolumeClaim: {claimName: absent}":   incomplete,
		"ephemeral: {volumeClaimTemplate: {spec: {}}}": incomplete,
	} {
		NewWithT(t).Expect(load(t, Check{}, podMounting(source)).assessed()[0].status()).To(Equal(want), source)
	}
}

func TestAClaimIsFollowedToWhatBacksIt(t *testing.T) {
	const reserved, manual = "claimRef: {namespace: shop, name: data}, ", "storageClassName: manual, "
	for _, test := range []struct {
		what, claim string
		others      []string
		want        status
	}{
		{"the default class", "", nil, fits},
		{"a class that is not in the input", "storageClassName: absent", nil, incomplete},
		{"no class is not the default class", `storageClassName: ""`, nil, incomplete},
		{"its volume comes before its class", "volumeName: a", []string{volumeWith("a", onNFS)}, blocked},
		{"its volume is not in the input", "volumeName: a", nil, incomplete},
		{"a reserved volume", "", []string{volumeWith("a", reserved+onNFS)}, blocked},
		{"another claim's volume", "", []string{volumeWith("a", "claimRef: {namespace: b, name: data}, "+onNFS)}, fits},
		{"a volume made by hand", manual, []string{volumeWith("a", manual+onNFS)}, blocked},
		{"a hostPath", manual, []string{volumeWith("a", manual+"hostPath: {path: /proc}")}, blocked},
		{"a local disk", manual, []string{volumeWith("a", manual+"local: {path: /disk}")}, incomplete},
		{"either of two", manual, []string{volumeWith("a", manual+onDisk), volumeWith("b", manual+onNFS)}, incomplete},
		{"a new volume or an old one", "", []string{volumeWith("a", "storageClassName: disks, "+onNFS)}, incomplete},
		{
			"only one is large enough", manual + "resources: {requests: {storage: 2Gi}}",
			[]string{
				volumeWith("a", manual+"capacity: {storage: 2Gi}, "+onDisk),
				volumeWith("b", manual+"capacity: {storage: 1Gi}, "+onNFS),
			},
			fits,
		},
		{
			"two overlays define its class", "storageClassName: a",
			[]string{classOf("a", "ebs.csi.aws.com", ""), classOf("a", "efs.csi.aws.com", "")}, blocked,
		},
	} {
		documents := append(slices.Clone(test.others),
			podMounting("persistentVolumeClaim: {claimName: data}"), claimWith("data", test.claim), defaultDisks)
		NewWithT(t).Expect(load(t, Check{}, documents...).assessed()[0].status()).To(Equal(test.want), test.what)
	}
}

func TestAnExcuseForOneHostPathDoesNotCoverAnother(t *testing.T) {
	e := load(t, Check{Excuses: []string{"host-path=/mnt/a"}},
		podMounting("persistentVolumeClaim: {claimName: data}"), claimWith("data", `storageClassName: ""`),
		volumeWith("a", "hostPath: {path: /mnt/a}"), volumeWith("b", "hostPath: {path: /mnt/b}"))
	NewWithT(t).Expect(e.assessed()[0].status()).To(Equal(incomplete))
}

func TestTheClaimsOfAStatefulSet(t *testing.T) {
	bound := func(claim string) string { return claimWith(claim, "volumeName: disk") }
	for _, test := range []struct {
		what, spec, class string
		others            []string
		want              status
	}{
		{"its template", "", "disks", nil, fits},
		{"its template", "", "files", nil, blocked},
		{"a claim that it has", "", "disks", []string{claimWith("data-db-0", "storageClassName: files")}, blocked},
		{"another set's claim", "", "disks", []string{claimWith("data-db-2-0", "storageClassName: files")}, fits},
		{
			"a volume that is reserved for a replica", "replicas: 2,", "disks",
			[]string{volumeWith("a", "claimRef: {namespace: shop, name: data-db-1}, "+onNFS)}, blocked,
		},
		{"each replica has a claim", "replicas: 2,", "files", []string{bound("data-db-0"), bound("data-db-1")}, fits},
		{"the first has none", "replicas: 2,", "files", []string{bound("data-db-1"), bound("data-db-2")}, blocked},
		{"it starts at 1", "ordinals: {start: 1},", "files", []string{bound("data-db-1")}, fits},
	} {
		set := fmt.Sprintf(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {%s
  template: {spec: {containers: [{name: c, volumeMounts: [{name: data, mountPath: /v}]}]}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: %s}}]}}`, test.spec, test.class)
		documents := append(slices.Clone(test.others),
			set, defaultDisks, classOf("files", "nfs.csi.k8s.io", ""), volumeWith("disk", onDisk))
		NewWithT(t).Expect(load(t, Check{}, documents...).assessed()[0].status()).To(Equal(test.want), test.what)
	}
}

func TestDrivers(t *testing.T) {
	for _, test := range []struct {
		driver, parameters, mode string
		want                     status
	}{
		{"pd.csi.storage.gke.io", "", "ReadOnlyMany", fits},
		{"disk.csi.azure.com", "fsType: xfs", "ReadWriteOnce", fits},
		{"ebs.csi.aws.com", "csi.storage.k8s.io/fstype: zfs", "ReadWriteOnce", incomplete},
		{"rook-ceph.rbd.csi.ceph.com", "", "ReadWriteOnce", fits},
		{"rook-ceph.cephfs.csi.ceph.com", "", "ReadWriteMany", incomplete},
		{"driver.longhorn.io", "fsType: ext4", "ReadWriteOnce", fits},
		{"driver.longhorn.io", "fsType: ext4", "ReadWriteMany", blocked},
		{"driver.longhorn.io", `share: "true"`, "ReadWriteOnce", blocked},
		{"driver.longhorn.io", `migratable: "true"`, "ReadWriteMany", incomplete},
		{"csi.vsphere.vmware.com", "", "ReadOnlyMany", blocked},
		{"rancher.io/local-path", "", "ReadWriteOnce", review},
		{"rancher.io/local-path", "", "ReadWriteMany", incomplete},
		{"efs.csi.aws.com", "fsType: ext4", "ReadWriteMany", blocked},
		{"file.csi.azure.com", "fsType: nfs", "ReadWriteMany", blocked},
		{"file.csi.azure.com", "fsType: ext4", "ReadWriteOnce", incomplete},
		{"cluster.local/my-nfs-subdir-external-provisioner", "", "ReadWriteOnce", blocked},
		{"ebs.csi.aws.com.example.com", "", "ReadWriteOnce", incomplete},
	} {
		e := load(t, Check{}, classOf("a", test.driver, test.parameters),
			podMounting("ephemeral: {volumeClaimTemplate: {spec: {storageClassName: a, accessModes: ["+test.mode+"]}}}"))
		NewWithT(t).Expect(e.assessed()[0].status()).To(Equal(test.want), "%v", test)
	}
}

func TestEveryRowOfTheTableHasASourceAndAKnownFileSystem(t *testing.T) {
	g := NewWithT(t)
	haveSources := HaveField("Sources", HaveEach(HavePrefix("https://")))
	known := []string{nodeFolder, string(unknown)}
	for _, fs := range table().FileSystems {
		g.Expect(fs).To(And(haveSources, HaveField("Support", BeElementOf(works, breaks, unknown))))
		g.Expect(fs.Note != "").To(Equal(fs.Support == unknown), fs.Name)
		known = append(known, fs.Name)
	}
	for _, d := range table().Drivers {
		g.Expect(d).To(And(haveSources, HaveField("Mounts", BeElementOf(known)),
			HaveField("WhenShared", Or(BeEmpty(), BeElementOf(known)))))
		for _, exception := range d.Exceptions {
			g.Expect(exception.Mounts).To(BeElementOf(known))
		}
	}
	for _, mount := range nodeMounts {
		g.Expect(mount.fileSystem).To(BeElementOf(known))
	}
}

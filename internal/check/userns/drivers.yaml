# What common storage drivers mount, and whether Linux can idmap it. The table is model-labelled: each row was read
# from its sources, and no driver was run. A driver or a file system that is not here is unknown.
#
# "works" holds for every kernel that user namespaces need, which is Linux 6.3 and later. What depends on a later
# kernel, or on a server, is "unknown", and its note says on what.

fileSystems:
- name: ext4
  support: works
  sources: &kernel
  - https://github.com/kernelorg-mirror/docs_man-pages_man-pages/blob/1984b640b29a/man/man2/mount_setattr.2
  - https://github.com/kubernetes/website/blob/0637786b3e0a/content/en/docs/concepts/workloads/pods/user-namespaces.md
- {name: xfs, support: works, sources: *kernel}
- {name: btrfs, support: works, sources: *kernel}
- {name: tmpfs, support: works, sources: *kernel}

# The manual page lists the kernel's file systems that have idmapped mounts. These are not among them.
- {name: NFS, aliases: [nfs4], support: breaks, sources: *kernel}
- {name: SMB, aliases: [cifs], support: breaks, sources: *kernel}
- {name: procfs, support: breaks, sources: *kernel}
- {name: sysfs, support: breaks, sources: *kernel}
- {name: cgroupfs, support: breaks, sources: *kernel}
- {name: devpts, support: breaks, sources: *kernel}
- {name: mqueue, support: breaks, sources: *kernel}

- name: hugetlbfs
  support: unknown
  note: has idmapped mounts only since Linux 6.9
  sources: *kernel
- name: CephFS
  support: unknown
  note: has idmapped mounts only with the kernel client, Linux 6.7 and Ceph 18
  sources:
  - https://github.com/kernelorg-mirror/docs_man-pages_man-pages/blob/1984b640b29a/man/man2/mount_setattr.2
  - https://github.com/ceph/ceph-csi/issues/5440
- name: Lustre
  support: unknown
  note: is not part of Linux, so idmapped mounts depend on the version of its client
  sources: *kernel

# Since Linux 6.12 a FUSE server can ask for idmapped mounts, with FUSE_ALLOW_IDMAP. These three do not.
- name: FUSE
  support: unknown
  note: has idmapped mounts only since Linux 6.12, and only if its server asks for them
  sources:
  - https://github.com/libfuse/libfuse/blob/e8d407ce93bf/include/fuse_kernel.h
  - https://github.com/awslabs/mountpoint-s3/issues/1835
- name: mountpoint-s3
  support: breaks
  sources: [https://github.com/awslabs/mountpoint-s3/issues/1835]
- name: gcsfuse
  support: breaks
  sources:
  - https://github.com/GoogleCloudPlatform/gcsfuse/blob/00020541fc07/go.mod
  - https://github.com/jacobsa/fuse/tree/6ac65ea4e14c
- name: blobfuse
  support: breaks
  sources: [https://github.com/Azure/azure-storage-fuse/tree/74098e3da561]

# names       the CSI driver or provisioner, then the in-tree plugin for the same storage. * is any text without a /.
# mounts      the file system. With followsFSType, it is only the default for a volume that has no fsType.
# whenShared  the file system of a ReadWriteMany or ReadOnlyMany volume, if that is another.
# exceptions  parameters that change the file system. With no value, any value does. The first match counts.
drivers:
# Disks.
- names: [ebs.csi.aws.com, kubernetes.io/aws-ebs]
  mounts: ext4
  followsFSType: true
  sources: [https://github.com/kubernetes-sigs/aws-ebs-csi-driver/blob/429e202e5897/pkg/driver/node.go]
- names: [pd.csi.storage.gke.io, kubernetes.io/gce-pd]
  mounts: ext4
  followsFSType: true
  sources:
  - https://github.com/kubernetes-sigs/gcp-compute-persistent-disk-csi-driver/blob/b560165c3508/pkg/gce-pd-csi-driver/node.go
- names: [disk.csi.azure.com, kubernetes.io/azure-disk]
  mounts: ext4
  followsFSType: true
  sources: [https://github.com/kubernetes-sigs/azuredisk-csi-driver/blob/d983d613b6dd/pkg/azuredisk/nodeserver.go]
- names: [cinder.csi.openstack.org, kubernetes.io/cinder]
  mounts: ext4
  followsFSType: true
  sources: [https://github.com/kubernetes/cloud-provider-openstack/blob/c453fb7c9bbb/pkg/csi/cinder/nodeserver.go]
- names: [csi.vsphere.vmware.com, kubernetes.io/vsphere-volume]
  mounts: ext4
  followsFSType: true
  whenShared: NFS
  sources:
  - https://github.com/kubernetes-sigs/vsphere-csi-driver/blob/bf8090256717/pkg/csi/service/osutils/linux_os_utils.go
  - https://github.com/kubernetes-sigs/vsphere-csi-driver/blob/bf8090256717/pkg/csi/service/common/util.go
- names: [dobs.csi.digitalocean.com]
  mounts: ext4
  followsFSType: true
  sources: [https://github.com/digitalocean/csi-digitalocean/blob/0711283de556/driver/node.go]
- names: [csi.hetzner.cloud]
  mounts: ext4
  followsFSType: true
  sources: [https://github.com/hetznercloud/csi-driver/blob/53ead0b2b8eb/internal/volumes/mount.go]
- names: [rbd.csi.ceph.com, "*.rbd.csi.ceph.com"]
  mounts: ext4
  followsFSType: true
  sources:
  - https://github.com/ceph/ceph-csi/blob/52fcb7b00c3d/examples/rbd/storageclass.yaml
  - https://github.com/rook/rook/blob/1938299fc963/deploy/examples/csi/rbd/storageclass.yaml
- names: [driver.longhorn.io]
  mounts: ext4
  followsFSType: true
  whenShared: NFS
  exceptions:
  - {parameter: migratable, value: "true", mounts: unknown}
  - {parameter: share, value: "true", mounts: NFS}
  sources:
  - https://github.com/longhorn/longhorn-manager/blob/5ddaa369fa7e/csi/node_server.go
  - https://github.com/longhorn/longhorn-manager/blob/5ddaa369fa7e/csi/util.go
- names: [topolvm.io]
  mounts: ext4
  followsFSType: true
  sources: [https://github.com/topolvm/topolvm/blob/83e3dcee2fd7/internal/driver/node.go]
- names: [kubernetes.io/iscsi, kubernetes.io/fc]
  mounts: ext4
  followsFSType: true
  sources: [https://github.com/kubernetes/api/blob/v0.36.3/core/v1/types.go]

# Folders and files on the node.
- names: [rancher.io/local-path]
  mounts: hostPath
  whenShared: unknown # it is whatever the nodes have mounted at its sharedFileSystemPath
  sources: [https://github.com/rancher/local-path-provisioner/blob/9fa2a62eda44/provisioner.go]
- names: [secrets-store.csi.k8s.io]
  mounts: tmpfs
  sources:
  - https://github.com/kubernetes-sigs/secrets-store-csi-driver/blob/0aad886f70e9/pkg/secrets-store/nodeserver.go

# Network file systems.
- names: [nfs.csi.k8s.io, kubernetes.io/nfs]
  mounts: NFS
  sources: [https://github.com/kubernetes-csi/csi-driver-nfs/blob/d3b27c00743a/pkg/nfs/nodeserver.go]
- names: [k8s-sigs.io/nfs-subdir-external-provisioner, cluster.local/*nfs-subdir-external-provisioner]
  mounts: NFS
  sources:
  - https://github.com/kubernetes-sigs/nfs-subdir-external-provisioner/blob/59a3ca2cd10f/cmd/nfs-subdir-external-provisioner/provisioner.go
- names: [efs.csi.aws.com]
  mounts: NFS
  sources: [https://github.com/kubernetes-sigs/aws-efs-csi-driver/blob/a4fc67600be6/docs/parameters.md]
- names: [filestore.csi.storage.gke.io]
  mounts: NFS
  sources: [https://github.com/kubernetes-sigs/gcp-filestore-csi-driver/blob/2edb466bc7a0/pkg/csi_driver/node.go]
- names: [nfs.csi.ceph.com, "*.nfs.csi.ceph.com"]
  mounts: NFS
  sources: [https://github.com/ceph/ceph-csi/blob/52fcb7b00c3d/internal/nfs/nodeserver/nodeserver.go]
- names: [smb.csi.k8s.io]
  mounts: SMB
  sources: [https://github.com/kubernetes-csi/csi-driver-smb/blob/95c6968057ee/pkg/smb/nodeserver.go]
- names: [file.csi.azure.com, kubernetes.io/azure-file]
  mounts: SMB
  exceptions:
  - {parameter: protocol, value: nfs, mounts: NFS}
  - {parameter: fstype, value: nfs, mounts: NFS}
  - {parameter: fstype, value: smb, mounts: SMB}
  - {parameter: fstype, value: cifs, mounts: SMB}
  - {parameter: fstype, mounts: unknown} # a disk image on the share
  sources:
  - https://github.com/kubernetes-sigs/azurefile-csi-driver/blob/7b5ae18e74f0/pkg/azurefile/nodeserver.go
  - https://github.com/kubernetes-sigs/azurefile-csi-driver/blob/7b5ae18e74f0/pkg/azurefile/controllerserver.go
- names: [cephfs.csi.ceph.com, "*.cephfs.csi.ceph.com"]
  mounts: CephFS
  sources: [https://github.com/ceph/ceph-csi/blob/52fcb7b00c3d/examples/cephfs/storageclass.yaml]
- names: [fsx.csi.aws.com]
  mounts: Lustre
  sources: [https://github.com/kubernetes-sigs/aws-fsx-csi-driver/blob/5b227125add7/pkg/driver/node.go]

# Object stores.
- names: [s3.csi.aws.com]
  mounts: mountpoint-s3
  sources:
  - https://github.com/awslabs/mountpoint-s3-csi-driver/blob/57c6bedb46e2/pkg/mountpoint/mounter/mount_linux.go
- names: [gcsfuse.csi.storage.gke.io]
  mounts: gcsfuse
  sources: [https://github.com/GoogleCloudPlatform/gcs-fuse-csi-driver/blob/5fcdc04a02d2/pkg/csi_driver/node.go]
- names: [blob.csi.azure.com]
  mounts: blobfuse
  exceptions:
  - {parameter: protocol, value: nfs, mounts: NFS}
  - {parameter: protocol, value: nfsv3, mounts: NFS}
  - {parameter: protocol, value: aznfs, mounts: NFS}
  sources:
  - https://github.com/kubernetes-sigs/blob-csi-driver/blob/0744a60b3930/docs/driver-parameters.md
  - https://github.com/kubernetes-sigs/blob-csi-driver/blob/0744a60b3930/pkg/blob/blob.go
- names: [csi.juicefs.com]
  mounts: FUSE
  sources: [https://github.com/juicedata/juicefs-csi-driver/blob/5e5a4b3b9b82/docs/en/introduction.md]

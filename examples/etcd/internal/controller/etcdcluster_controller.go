package controller

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/builders/config"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/operator"

	"example.com/etcd-operator/api/v1alpha1"
	"example.com/etcd-operator/internal/etcd"
)

// Where the pods have their files.
const (
	DataDir   = volumeDir + "/data"
	RootDir   = "/etc/etcd/root"
	volumeDir = "/var/lib/etcd"
	tlsDir    = "/etc/etcd/member"
	program   = "/run/operator/operator"
)

// nonRoot runs etcd, whose image names no user.
const nonRoot = 65532

func (dial dialer) clusters() formation.Definition[*v1alpha1.EtcdCluster] {
	return formation.Definition[*v1alpha1.EtcdCluster]{
		Name: "etcdcluster",
		Owns: []client.Object{
			&corev1.Secret{}, &corev1.ConfigMap{}, &corev1.Service{}, &corev1.PersistentVolumeClaim{}, &appsv1.StatefulSet{},
			&batchv1.Job{}, &policyv1.PodDisruptionBudget{}, &networkingv1.NetworkPolicy{}, &v1alpha1.EtcdBackup{},
		},
		Edits:   []formation.EditKind{{Kind: &corev1.Pod{}, Delete: true}, {Kind: &corev1.PersistentVolumeClaim{}, Delete: true}},
		Build:   dial.buildCluster,
		Webhook: true,
	}
}

func (dial dialer) buildCluster(ctx context.Context, cluster *v1alpha1.EtcdCluster, view formation.View) (*formation.Formation, error) {
	name, spec, hooks := cluster.Name, cluster.Spec, memberHooks{dial, client.ObjectKeyFromObject(cluster)}

	db := builders.StatefulSet(name).WithReplicas(&spec.Replicas).WithGrowingClaims().
		BeforeScaleUp(hooks.addLearner).AfterScaleUp(hooks.promote).
		BeforeScaleDown(hooks.leave).AfterScaleDown(hooks.leave).
		BeforeRestart(hooks.handOver).WithRestartOrder(hooks.leaderLast)
	version, upgrading := db.NextVersion(view, spec.Version, nextVersion)

	// With a colon in it, a common name is that of no EtcdUser.
	ca, lifetime := builders.CA(name+"-ca").WithLifetime(spec.TLS.CALifetime.Duration), spec.TLS.Lifetime.Duration
	member := ca.Certificate(name+"-member", db.DNSNames(cluster.Namespace)...).WithCommonName("etcd:member").WithLifetime(lifetime)
	root := ca.Certificate(rootSecret(name)).WithCommonName("root").WithLifetime(lifetime)
	clients := ca.Certificate(name + "-client").WithCommonName("etcd:client").WithLifetime(lifetime)

	isNew, err := isNewCluster(ctx, view, cluster)
	if err != nil {
		return nil, err
	}
	founder := "none"
	if isNew && spec.RestoreFrom == "" {
		founder = name + "-0"
	}
	start := builders.ConfigMap(name).WithData(map[string]string{"FOUNDER": founder})
	addPods(db, cluster, version, member, root, start)

	f := formation.New().Await(upgrading).
		Group("config", ca, member, root, clients, start, db.HeadlessService().WithUnreadyPeers(), db.Service().WithPort("client", 2379),
			db.DisruptionBudget(), db.NetworkPolicy().AllowFrom(db, "peer").AllowFrom(builders.Anyone(), "client", "metrics"))
	if err := addRestore(ctx, f, view, cluster, isNew); err != nil {
		return nil, fmt.Errorf("spec.restoreFrom: %w", err)
	}
	f.Group("members", db).Group("access", formation.Task(authTask, "", hooks.enableAuth)).After("access", "config")
	if err := hooks.addPromotions(ctx, f, view, db); err != nil {
		return nil, err
	}
	return f, addScheduledBackups(ctx, f, view, cluster)
}

const authTask = "enable-auth"

// isNewCluster is false once the cluster may hold data. A later member's claim shows that even to an owner that was made anew.
func isNewCluster(ctx context.Context, view formation.View, cluster *v1alpha1.EtcdCluster) (bool, error) {
	var claims corev1.PersistentVolumeClaimList
	err := view.List(ctx, &claims, client.InNamespace(cluster.Namespace), client.MatchingLabels(builders.StatefulSet(cluster.Name).Selector()))
	_, hasServed := view.TaskResult(authTask, "")
	return !hasServed && !slices.ContainsFunc(claims.Items, func(c corev1.PersistentVolumeClaim) bool { return c.Name != claimOf(cluster.Name+"-0") }), err
}

func claimOf(member string) string { return "data-" + member }

func imageOf(cluster *v1alpha1.EtcdCluster, version string) string {
	return cluster.Spec.Repository + ":v" + version
}

func addPods(db *builders.StatefulSetBuilder, cluster *v1alpha1.EtcdCluster, version string, member, root, start builders.Data) {
	data, shared := builders.ClaimTemplate("data", cluster.Spec.Storage.Size.String()), builders.EmptyDir()
	if class := cluster.Spec.Storage.ClassName; class != nil {
		data.WithStorageClass(*class)
	}
	args := append(hostsOf(client.ObjectKeyFromObject(cluster)), "--", "/usr/local/bin/etcd", "--name=$(NAME)", "--data-dir="+DataDir,
		"--listen-client-urls="+etcd.ClientURL("0.0.0.0"), "--advertise-client-urls="+etcd.ClientURL("$(HOST)"),
		"--listen-peer-urls="+etcd.PeerURL("0.0.0.0"), "--initial-advertise-peer-urls="+etcd.PeerURL("$(HOST)"),
		"--listen-metrics-urls=http://0.0.0.0:2381", "--enable-grpc-gateway=false",
		// A peer is known by its common name. Its address may not be in DNS yet.
		"--peer-cert-allowed-cn=etcd:member", "--peer-skip-client-san-verification")
	for _, side := range []string{"--", "--peer-"} {
		args = append(args, side+"client-cert-auth", side+"cert-file="+tlsDir+"/tls.crt", side+"key-file="+tlsDir+"/tls.key", side+"trusted-ca-file="+tlsDir+"/ca.crt")
	}
	// A learner counts as ready once it has caught up, which is when it can be promoted.
	ready := builders.HTTPProbe("/readyz?exclude=non_learner", "metrics")
	ready.PeriodSeconds, ready.TimeoutSeconds, ready.FailureThreshold = 2, 2, 5

	db.WithUser(nonRoot).WithForbidden(config.FieldProbes, config.FieldStorage).
		WithTopologySpreadConstraints(corev1.TopologySpreadConstraint{MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.ScheduleAnyway}).
		WithInitContainer(builders.Container("install", operator.Image("etcd-operator:latest")).
			WithCommand("/operator", "install", program).WithMount("/run/operator", shared)).
		WithContainer(builders.Container("etcd", imageOf(cluster, version)).
			WithCommand(program, "member").WithArgs(args...).
			WithEnvVars(corev1.EnvVar{Name: "NAME", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.name"}}}).
			WithEnv("HOST", fmt.Sprintf("$(NAME).%s.%s.svc", cluster.Name, cluster.Namespace)).
			WithEnvFrom(start, builders.NoRoll()).
			WithPort("client", 2379).WithPort("peer", 2380).WithPort("metrics", 2381).
			WithMount("/run/operator", shared).WithMount(volumeDir, data).
			WithMount(tlsDir, member).WithMount(RootDir, root, builders.NoRoll()).
			WithReadinessProbe(ready)).
		Edit(func(set *appsv1.StatefulSet) {
			set.Spec.PodManagementPolicy = appsv1.ParallelPodManagement // no member is ready without a quorum
			// The data of a member that was removed can never join again.
			set.Spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{
				WhenScaled: appsv1.DeletePersistentVolumeClaimRetentionPolicyType, WhenDeleted: appsv1.RetainPersistentVolumeClaimRetentionPolicyType,
			}
		})
	builders.Configure(cluster.Name, builders.PodTemplate("spec.podTemplate", cluster.Spec.PodTemplate, db))
}

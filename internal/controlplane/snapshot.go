package controlplane

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/formation-sdk/formation/internal/assets"
)

const etcdData, etcdSnapshot = "etcd", "etcd-snapshot"

// SaveEtcd takes the snapshot that [Plane.RestoreEtcd] goes back to. It restarts all the servers.
func (p *Plane) SaveEtcd(ctx context.Context) error { return p.copyEtcd(ctx, etcdData, etcdSnapshot) }

// RestoreEtcd puts the objects and their versions back to the snapshot's. It restarts all the servers.
func (p *Plane) RestoreEtcd(ctx context.Context) error {
	return p.copyEtcd(ctx, etcdSnapshot, etcdData)
}

func (p *Plane) copyEtcd(ctx context.Context, from, to string) error {
	from, to = p.sandbox.path(from), p.sandbox.path(to)
	err := p.StopAPIServer()
	p.mu.Lock()
	err = errors.Join(err, p.etcd.stop())
	p.etcd = nil
	p.mu.Unlock()
	if err := errors.Join(err, os.RemoveAll(to), os.CopyFS(to, os.DirFS(from))); err != nil {
		return fmt.Errorf("copy etcd's data: %w", err)
	}
	etcd, err := p.sandbox.start(p.Binary(assets.Etcd), etcdFlags(p.etcdPort)...)
	p.mu.Lock()
	p.etcd = etcd
	p.mu.Unlock()
	if err != nil {
		return err
	}
	if err := etcd.await(ctx, p.answers(p.EtcdURL()+"/health")); err != nil {
		return err
	}
	return p.StartAPIServer(ctx)
}

package bucket

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"syscall"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"caravan/internal/problem"
	"caravan/internal/wire"
)

// Object is a file in one of the users' own buckets.
type Object struct {
	URL    string
	Access wire.S3Access
}

func (o Object) parse() (endpoint *url.URL, bucket, key string, _ error) {
	place, isS3 := strings.CutPrefix(strings.Replace(o.URL, "s3a://", "s3://", 1), "s3://")
	bucket, key, _ = strings.Cut(place, "/")
	if !isS3 || bucket == "" || key == "" {
		return nil, "", "", problem.New(problem.Quote(o.URL)+" names no file in S3", "write s3://BUCKET/KEY")
	}
	address := cmp.Or(o.Access.Endpoint, "s3.amazonaws.com")
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	endpoint, err := url.Parse(address)
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, "", "", problem.New("the endpoint of S3 is no URL", "write it like https://s3.example.com")
	}
	return endpoint, bucket, key, nil
}

// Check refuses a URL or an endpoint that is malformed. It calls nobody.
func (o Object) Check() error {
	_, _, _, err := o.parse()
	return err
}

// Open reads the file from an offset, and says how large it is. A problem.List says why trying again is no use.
func (o Object) Open(ctx context.Context, offset int64) (io.ReadCloser, int64, error) {
	endpoint, bucket, key, err := o.parse()
	if err != nil {
		return nil, 0, err
	}
	dialer := &net.Dialer{Timeout: 10 * time.Second, Control: refuseLinkLocal}
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds:      credentials.NewStaticV4(o.Access.AccessKey, o.Access.SecretKey, o.Access.SessionToken),
		Secure:     endpoint.Scheme == "https",
		Region:     o.Access.Region,
		MaxRetries: 3,
		Transport:  &http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true, ResponseHeaderTimeout: 20 * time.Second},
	})
	if err != nil {
		return nil, 0, o.explain(err)
	}
	object, err := client.GetObject(ctx, bucket, key, minio.GetObjectOptions{})
	if err != nil {
		return nil, 0, o.explain(err)
	}
	info, err := object.Stat()
	if err == nil && offset > 0 {
		_, err = object.Seek(offset, io.SeekStart)
	}
	if err != nil {
		_ = object.Close()
		return nil, 0, o.explain(err)
	}
	return object, info.Size, nil
}

func (o Object) explain(err error) error {
	return problem.New(o.URL+" cannot be read: "+wire.Abridge(err.Error(), 300), "check the name, the endpoint and the keys")
}

// refuseLinkLocal keeps a user from reading, through a worker, what its cloud tells that machine alone.
func refuseLinkLocal(_, address string, _ syscall.RawConn) error {
	target, err := netip.ParseAddrPort(address)
	if err == nil && (target.Addr().Unmap().IsLinkLocalUnicast() || target.Addr() == netip.MustParseAddr("fd00:ec2::254")) {
		return errors.New("workers call no link-local address")
	}
	return err
}

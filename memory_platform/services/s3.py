"""A store in an S3-compatible bucket. The address and credentials come from the usual AWS_ variables and files."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from memory_platform.errors import ServiceError

try:
    import boto3
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError
except ImportError:
    raise ServiceError('S3 needs an extra. In the project folder, run: pip install ".[s3]"') from None

_MISSING = ("404", "NoSuchKey")


class S3Store:
    def __init__(self, location: str) -> None:
        self._bucket, _, prefix = location.partition("/")
        self._prefix = prefix.strip("/")
        # Other makers' servers don't all take the checksums that boto3 would add.
        settings = Config(
            connect_timeout=10,
            retries={"mode": "standard", "max_attempts": 4},
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        with self._errors():
            self._client = boto3.session.Session().client("s3", config=settings)

    def address(self, name: str = "") -> str:
        return f"s3://{self._bucket}/{self._key(name)}"

    def read(self, name: str, most_bytes: int) -> bytes | None:
        with self._errors():
            found = self._unless_missing(self._client.get_object, name)
            return bytes(found["Body"].read(most_bytes)) if found else None

    def write(self, name: str, content: bytes) -> None:
        metadata = {"sha256": hashlib.sha256(content).hexdigest()}
        with self._errors():
            self._client.put_object(Bucket=self._bucket, Key=self._key(name), Body=content, Metadata=metadata)

    def children(self, folder: str = "") -> list[str]:
        names = []
        for page in self._pages(folder, Delimiter="/"):
            names += [each["Prefix"] for each in page.get("CommonPrefixes", ())]
            names += [each["Key"] for each in page.get("Contents", ()) if not each["Key"].endswith("/")]
        return sorted(name.rstrip("/").rpartition("/")[2] for name in names)

    def copy(self, source: str, target: str, sha256: str) -> bool:
        with self._errors():
            found = self._unless_missing(self._client.head_object, source)
            if not found or {key.lower(): value for key, value in found["Metadata"].items()}.get("sha256") != sha256:
                return False
            origin = {"Bucket": self._bucket, "Key": self._key(source)}
            self._client.copy_object(Bucket=self._bucket, Key=self._key(target), CopySource=origin)
            return True

    def remove_folder(self, folder: str) -> None:
        keys = [each["Key"] for page in self._pages(folder) for each in page.get("Contents", ())]
        with self._errors():
            for key in keys:
                self._client.delete_object(Bucket=self._bucket, Key=key)

    def remove_files(self, folder: str, is_unwanted: Callable[[str], bool]) -> None:
        for name in filter(is_unwanted, self.children(folder)):
            with self._errors():
                self._client.delete_object(Bucket=self._bucket, Key=self._key(f"{folder}/{name}"))

    def purge_versions(self, is_meant: Callable[[str], bool]) -> None:
        prefix = f"{self._prefix}/".removeprefix("/")
        with self._errors():
            try:
                pages = list(
                    self._client.get_paginator("list_object_versions").paginate(Bucket=self._bucket, Prefix=prefix)
                )
            except ClientError as error:
                # A server that has no versions at all.
                if error.response["Error"]["Code"] == "NotImplemented":
                    return
                raise
            old = [each for page in pages for each in page.get("Versions", ()) if not each["IsLatest"]]
            # The markers go last, since taking one away would bring back the version beneath it.
            markers = [each for page in pages for each in page.get("DeleteMarkers", ())]
            for each in (*old, *markers):
                if is_meant(each["Key"].removeprefix(prefix).partition("/")[0]):
                    self._client.delete_object(Bucket=self._bucket, Key=each["Key"], VersionId=each["VersionId"])

    def _key(self, name: str) -> str:
        return "/".join(part for part in (self._prefix, name) if part)

    def _pages(self, folder: str, **options: str) -> Iterator[dict[str, Any]]:
        prefix = f"{self._key(folder)}/".removeprefix("/")
        with self._errors():
            paginator = self._client.get_paginator("list_objects_v2")
            yield from paginator.paginate(Bucket=self._bucket, Prefix=prefix, **options)

    def _unless_missing(self, request: Any, name: str) -> Any:
        try:
            return request(Bucket=self._bucket, Key=self._key(name))
        except ClientError as error:
            if error.response["Error"]["Code"] in _MISSING:
                return None
            raise

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, ClientError, ValueError) as error:
            raise ServiceError(
                f"Cannot use {self.address()}: {error}. "
                "Check that the bucket exists, and AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            ) from error

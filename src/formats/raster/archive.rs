//! Zip, tar and gzip files, also nested, as a flat list of members that are unpacked on demand.

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flate2::bufread::MultiGzDecoder;
use zip::ZipArchive;

use super::buffer_pool::MAX_STREAM_BYTES;
use super::bytes::{Bytes, Cursor};
use super::input::{Input, Resources, Sidecars, get_extension};
use super::limits::make_corrupt_file_error;
use crate::error::{Result, ensure};

/// A zip of `.tar.gz` files of gzipped tiles has four levels.
const MAX_NESTING: usize = 5;
const MAX_MEMBERS: usize = 1 << 20;

pub struct Archive {
    /// By name, in the archive's order.
    pub members: Vec<(PathBuf, Member)>,
    /// By name in lower case.
    indices: HashMap<String, usize>,
    resources: Arc<Resources>,
}

pub enum Member {
    /// An index into a zip file.
    Zipped(ZipArchive<Cursor>, usize),
    Unpacked(Bytes),
}

/// Undoes the gzip compression that the extension indicates, if any.
pub fn decompress_input(input: Input) -> Result<Input> {
    let (name, bytes) = decompress_bytes(input.name, input.bytes, &input.resources)?;
    Ok(Input { name, bytes, ..input })
}

fn decompress_bytes(name: PathBuf, bytes: Bytes, resources: &Resources) -> Result<(PathBuf, Bytes)> {
    let unpacked_name = match &*get_extension(&name) {
        "gz" => name.with_extension(""),
        "tgz" => name.with_extension("tar"),
        _ => return Ok((name, bytes)),
    };
    Ok((unpacked_name, resources.buffers.store_stream(MultiGzDecoder::new(bytes.create_reader()))?))
}

impl Archive {
    /// `None` unless `input` is a zip or tar file.
    pub fn from_input(input: &Input) -> Result<Option<Self>> {
        let extension = input.get_extension();
        if !matches!(&*extension, "zip" | "tar") {
            return Ok(None);
        }
        let mut archive = Self { members: Vec::new(), indices: HashMap::new(), resources: input.resources.clone() };
        archive.add_container(Path::new(""), &extension, &input.bytes, 0)?;
        Ok(Some(archive))
    }

    fn add_container(&mut self, directory: &Path, extension: &str, bytes: &Bytes, depth: usize) -> Result<()> {
        if extension == "zip" {
            let zip = ZipArchive::new(bytes.create_cursor()).map_err(make_corrupt_file_error)?;
            for (index, name) in zip.file_names().enumerate() {
                let name = name.map_err(make_corrupt_file_error)?.replace('\\', "/");
                self.add_member(directory.join(name), Member::Zipped(zip.clone(), index), depth)?;
            }
            return Ok(());
        }
        let mut tar = tar::Archive::new(bytes.create_cursor());
        for entry in tar.entries_with_seek().map_err(make_corrupt_file_error)? {
            let entry = entry.map_err(make_corrupt_file_error)?;
            if entry.header().entry_type().is_file() {
                let member = Member::Unpacked(bytes.select_range(entry.raw_file_position(), entry.size())?);
                self.add_member(directory.join(entry.path().map_err(make_corrupt_file_error)?), member, depth)?;
            }
        }
        Ok(())
    }

    fn add_member(&mut self, name: PathBuf, member: Member, depth: usize) -> Result<()> {
        ensure!(depth < MAX_NESTING, "it nests archives over {MAX_NESTING} levels deep: unpack it first");
        ensure!(self.members.len() < MAX_MEMBERS, "it has over {MAX_MEMBERS} members: unpack it first");
        // macOS adds a `._NAME` of metadata for each member.
        if name.file_name().is_none_or(|name| name.as_encoded_bytes().starts_with(b".")) {
            return Ok(());
        }
        match &*get_extension(&name) {
            extension @ ("zip" | "tar") => {
                self.add_container(&name, extension, &self.unpack_member(&member)?, depth + 1)
            }
            "gz" | "tgz" => {
                let (name, bytes) = decompress_bytes(name, self.unpack_member(&member)?, &self.resources)?;
                self.add_member(name, Member::Unpacked(bytes), depth + 1)
            }
            _ => {
                self.indices.insert(name.to_string_lossy().to_lowercase(), self.members.len());
                self.members.push((name, member));
                Ok(())
            }
        }
    }

    fn unpack_member(&self, member: &Member) -> Result<Bytes> {
        match member {
            Member::Unpacked(bytes) => Ok(bytes.clone()),
            Member::Zipped(zip, index) => {
                let mut zip = zip.clone();
                let file = zip.by_index(*index).map_err(make_corrupt_file_error)?;
                let (size, limit) = (file.size(), MAX_STREAM_BYTES);
                ensure!(size <= limit, "a member unpacks to {size} bytes, over the limit of {limit}: unpack it first");
                self.resources.buffers.store_stream(file)
            }
        }
    }

    /// Up to `max_length` bytes from the start of a member, without unpacking the rest.
    pub fn read_member_prefix(&self, index: usize, max_length: u64) -> Result<Bytes> {
        match &self.members[index].1 {
            Member::Unpacked(bytes) => bytes.select_range(0, bytes.len().min(max_length)),
            Member::Zipped(zip, index) => {
                let (mut zip, mut prefix) = (zip.clone(), Vec::new());
                let file = zip.by_index(*index).map_err(make_corrupt_file_error)?;
                file.take(max_length).read_to_end(&mut prefix).map_err(make_corrupt_file_error)?;
                Ok(prefix.into())
            }
        }
    }

    /// Unpacks a member and its sidecar files.
    pub fn open_member(&self, index: usize) -> Result<Input> {
        let (name, member) = &self.members[index];
        let sidecars = Sidecars::find_for_file(name, |path| {
            let index = self.indices.get(&path.to_string_lossy().to_lowercase());
            index.map(|&index| self.unpack_member(&self.members[index].1)).transpose()
        })?;
        Ok(Input {
            name: name.clone(),
            bytes: self.unpack_member(member)?,
            sidecars,
            resources: self.resources.clone(),
        })
    }
}

//! `--build-id`: a note that tells one program from every other.

use elf::abi;

use crate::input::{Object, Section};
use crate::layout::OutputId;
use crate::{BuildId, Link};

const OWNER: &[u8; 4] = b"GNU\0";
/// The two lengths, the type and the owner.
const HEADER_SIZE: usize = 16;

impl Link<'_> {
    /// A hash is left as zeros until the file is written.
    pub(crate) fn add_build_id(&mut self) {
        let id = match &self.options.build_id {
            Some(BuildId::Hash(length)) => vec![0; *length],
            Some(BuildId::Bytes(bytes)) => bytes.clone(),
            None => return,
        };
        let words = [OWNER.len() as u32, id.len() as u32, abi::NT_GNU_BUILD_ID as u32];
        let mut note = [words.map(u32::to_le_bytes).as_flattened(), OWNER, &id].concat();
        note.resize(note.len().next_multiple_of(4), 0);
        let object = self.objects.push(Object { name: "the linker", ..Object::default() });
        let mut section = Section::new(".note.gnu.build-id", object, abi::SHT_NOTE, abi::SHF_ALLOC);
        section.alignment = 4;
        section.set_data(note);
        self.build_id = Some(self.sections.push(section));
    }

    /// `offset_of` finds an output section in `file`, if that stores it.
    pub(super) fn fill_build_id(&self, file: &mut [u8], offset_of: impl Fn(OutputId) -> Option<u64>) {
        let (Some(id), &Some(BuildId::Hash(length))) = (self.build_id, &self.options.build_id) else { return };
        let Some(start) = self.sections[id].output().and_then(offset_of) else { return };
        let hash = sha1_smol::Sha1::from(&*file).digest().bytes();
        file[(start + self.sections[id].offset) as usize + HEADER_SIZE..][..length].copy_from_slice(&hash[..length]);
    }
}

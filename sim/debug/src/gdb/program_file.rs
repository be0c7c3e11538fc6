//! Hands GDB the ELF file of a program that was built only in memory. No file on the host can be reached this way.

use gdbstub::common::Pid;
use gdbstub::target::TargetResult;
use gdbstub::target::ext::exec_file::ExecFile;
use gdbstub::target::ext::host_io::{
    HostIo, HostIoClose, HostIoCloseOps, HostIoErrno, HostIoError, HostIoFstat, HostIoFstatOps, HostIoOpen,
    HostIoOpenFlags, HostIoOpenMode, HostIoOpenOps, HostIoPread, HostIoPreadOps, HostIoResult, HostIoStat,
};

use super::target::{Debuggee, copy_part};

const NAME: &[u8] = b"/program.elf";

impl ExecFile for Debuggee<'_> {
    fn get_exec_file(&self, _: Option<Pid>, offset: u64, length: usize, out: &mut [u8]) -> TargetResult<usize, Self> {
        Ok(copy_part(NAME, offset, length, out))
    }
}

impl HostIo for Debuggee<'_> {
    fn support_open(&mut self) -> Option<HostIoOpenOps<'_, Self>> {
        Some(self)
    }

    fn support_close(&mut self) -> Option<HostIoCloseOps<'_, Self>> {
        Some(self)
    }

    fn support_pread(&mut self) -> Option<HostIoPreadOps<'_, Self>> {
        Some(self)
    }

    fn support_fstat(&mut self) -> Option<HostIoFstatOps<'_, Self>> {
        Some(self)
    }
}

impl HostIoOpen for Debuggee<'_> {
    fn open(&mut self, name: &[u8], _: HostIoOpenFlags, _: HostIoOpenMode) -> HostIoResult<u32, Self> {
        if name == NAME { Ok(1) } else { Err(HostIoError::Errno(HostIoErrno::ENOENT)) }
    }
}

impl HostIoClose for Debuggee<'_> {
    fn close(&mut self, _: u32) -> HostIoResult<(), Self> {
        Ok(())
    }
}

impl HostIoPread for Debuggee<'_> {
    fn pread(&mut self, _: u32, count: usize, offset: u64, out: &mut [u8]) -> HostIoResult<usize, Self> {
        Ok(copy_part(self.elf.unwrap_or_default(), offset, count, out))
    }
}

impl HostIoFstat for Debuggee<'_> {
    fn fstat(&mut self, _: u32) -> HostIoResult<HostIoStat, Self> {
        Ok(HostIoStat {
            st_dev: 0,
            st_ino: 0,
            st_mode: HostIoOpenMode::S_IFREG | HostIoOpenMode::S_IRUSR,
            st_nlink: 1,
            st_uid: 0,
            st_gid: 0,
            st_rdev: 0,
            st_size: self.elf.unwrap_or_default().len() as u64,
            st_blksize: 0,
            st_blocks: 0,
            st_atime: 0,
            st_mtime: 0,
            st_ctime: 0,
        })
    }
}

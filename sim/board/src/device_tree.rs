//! A flattened device tree of a machine, with the nodes and names that QEMU gives `virt`.

use vm_fdt::{Error, FdtWriter};

use crate::{InterruptTarget, MachineFile, MappedDevice};

/// The handles of the hart's interrupt controller, and of the first device.
const HART: u32 = 1;
const FIRST_DEVICE: u32 = 2;

impl MachineFile {
    /// `arch` is the hart's ISA string. Of the devices, it has those of the kinds that `virt` has.
    pub fn device_tree(&self, arch: &str) -> Vec<u8> {
        self.write_tree(arch).expect("the names are valid, and the tree is small")
    }

    /// Where QEMU puts a tree of this size: at the last 2 MiB boundary of the first RAM that leaves room for it.
    pub fn device_tree_address(&self, size: usize) -> Option<u32> {
        let ram = self.memories.iter().find(|memory| memory.writable)?;
        let top = ram.end().checked_sub(size as u64)?;
        [top & !0x1f_ffff, top & !7]
            .into_iter()
            .find(|&address| address > ram.base.into())
            .map(|address| address as u32)
    }

    fn write_tree(&self, arch: &str) -> Result<Vec<u8>, Error> {
        let mut tree = FdtWriter::new()?;
        let root = tree.begin_node("")?;
        cells(&mut tree, 2, 2)?;
        tree.property_string("compatible", "riscv-virtio")?;
        tree.property_string("model", &format!("tickrv,{}", self.name))?;
        let first = |kind: &str| (FIRST_DEVICE..).zip(&self.devices).find(|(_, device)| device.kind == Some(kind));
        node(&mut tree, "chosen", |tree| match first("uart16550") {
            Some((_, uart)) => tree.property_string("stdout-path", &format!("/soc/serial@{:x}", uart.base)),
            None => Ok(()),
        })?;
        for (name, value) in [("poweroff", 0x5555), ("reboot", 0x7777)] {
            let Some((finisher, _)) = first("finisher") else { break };
            node(&mut tree, name, |tree| {
                tree.property_string("compatible", &format!("syscon-{name}"))?;
                [("value", value), ("offset", 0), ("regmap", finisher)]
                    .iter()
                    .try_for_each(|it| tree.property_u32(it.0, it.1))
            })?;
        }
        for memory in self.memories.iter().filter(|memory| memory.writable) {
            node(&mut tree, &format!("memory@{:x}", memory.base), |tree| {
                tree.property_string("device_type", "memory")?;
                tree.property_array_u64("reg", &[memory.base.into(), memory.size])
            })?;
        }
        node(&mut tree, "cpus", |tree| {
            cells(tree, 1, 0)?;
            let timebase = self.clock_hz / u64::from(self.timer_divisor);
            tree.property_u32("timebase-frequency", timebase.try_into().unwrap_or(u32::MAX))?;
            node(tree, "cpu@0", |tree| hart(tree, arch))
        })?;
        node(&mut tree, "soc", |tree| {
            cells(tree, 2, 2)?;
            tree.property_string("compatible", "simple-bus")?;
            tree.property_null("ranges")?;
            (FIRST_DEVICE..).zip(&self.devices).try_for_each(|(handle, it)| device(tree, handle, it))
        })?;
        tree.end_node(root)?;
        tree.finish()
    }
}

fn node(tree: &mut FdtWriter, name: &str, fill: impl FnOnce(&mut FdtWriter) -> Result<(), Error>) -> Result<(), Error> {
    let node = tree.begin_node(name)?;
    fill(tree)?;
    tree.end_node(node)
}

fn cells(tree: &mut FdtWriter, address: u32, size: u32) -> Result<(), Error> {
    tree.property_u32("#address-cells", address)?;
    tree.property_u32("#size-cells", size)
}

fn interrupt_controller(tree: &mut FdtWriter) -> Result<(), Error> {
    tree.property_u32("#interrupt-cells", 1)?;
    tree.property_null("interrupt-controller")
}

fn hart(tree: &mut FdtWriter, arch: &str) -> Result<(), Error> {
    for (name, text) in [("device_type", "cpu"), ("status", "okay"), ("compatible", "riscv"), ("riscv,isa", arch)] {
        tree.property_string(name, text)?;
    }
    tree.property_u32("reg", 0)?;
    node(tree, "interrupt-controller", |tree| {
        interrupt_controller(tree)?;
        tree.property_string("compatible", "riscv,cpu-intc")?;
        tree.property_phandle(HART)
    })
}

fn device(tree: &mut FdtWriter, handle: u32, device: &MappedDevice) -> Result<(), Error> {
    let (name, compatible): (_, &[&str]) = match device.kind {
        Some("uart16550") => ("serial", &["ns16550a"]),
        Some("finisher") => ("test", &["sifive,test1", "sifive,test0", "syscon"]),
        Some("plic") => ("plic", &["sifive,plic-1.0.0", "riscv,plic0"]),
        Some("clint") => ("clint", &["sifive,clint0", "riscv,clint0"]),
        _ => return Ok(()),
    };
    node(tree, &format!("{name}@{:x}", device.base), |tree| {
        tree.property_string_list("compatible", compatible.iter().map(|&it| it.to_owned()).collect())?;
        tree.property_array_u64("reg", &[device.base.into(), device.size.into()])?;
        tree.property_phandle(handle)?;
        match (name, device.interrupts.first()) {
            ("serial", wire) => {
                if let Some(&(_, InterruptTarget::Device { index, line })) = wire {
                    tree.property_u32("interrupts", line)?;
                    tree.property_u32("interrupt-parent", FIRST_DEVICE + index as u32)?;
                }
                tree.property_u32("clock-frequency", 3_686_400)
            }
            ("plic", _) => {
                interrupt_controller(tree)?;
                tree.property_u32("#address-cells", 0)?;
                let priorities = device.description.registers.iter().find(|register| register.name == "priority");
                tree.property_u32("riscv,ndev", priorities.and_then(|register| register.count).unwrap_or(0))?;
                tree.property_array_u32("interrupts-extended", &[HART, 11, HART, 9])
            }
            ("clint", _) => tree.property_array_u32("interrupts-extended", &[HART, 3, HART, 7]),
            _ => Ok(()),
        }
    })
}

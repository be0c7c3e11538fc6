//! Runs Cranelift, here or on a second thread, one region at a time.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::Function;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};

use crate::emit::{self, Environment, Needs};
use crate::region::Region;

/// Cranelift recurses little, but a thread's default stack differs by host.
const STACK_BYTES: usize = 8 << 20;

pub struct Job {
    pub environment: Arc<Environment>,
    pub region: Region,
    pub number: u32,
}

pub struct Product {
    /// The job's, by which a product that is out of date is known.
    pub environment: Arc<Environment>,
    pub number: u32,
    pub needs: Needs,
    /// `None` if Cranelift could not compile it, or its code would need linking.
    pub bytes: Option<Vec<u8>>,
}

pub struct Backend {
    pub target: OwnedTargetIsa,
    context: Context,
}

impl Backend {
    /// `None` on a host that Cranelift does not support.
    pub fn new() -> Option<Self> {
        let mut flags = settings::builder();
        let verify = if cfg!(debug_assertions) { "true" } else { "false" };
        let choices = [
            ("opt_level", "none"),
            ("enable_verifier", verify),
            ("unwind_info", "false"),
            ("preserve_frame_pointers", "true"),
        ];
        for (name, value) in choices {
            flags.set(name, value).expect("Cranelift has this setting");
        }
        let target = cranelift_native::builder().ok()?.finish(settings::Flags::new(flags)).ok()?;
        Some(Self { target, context: Context::new() })
    }

    pub fn has_fma(&self) -> bool {
        self.target.has_native_fma()
    }

    pub fn build<T>(&mut self, fill: impl FnOnce(&mut Function) -> T) -> (T, Option<Vec<u8>>) {
        self.context.clear();
        let result = fill(&mut self.context.func);
        let compiled = self.context.compile(&*self.target, &mut ControlPlane::default());
        debug_assert!(compiled.is_ok(), "{:?}", compiled.as_ref().err());
        (result, compiled.ok().filter(|code| code.buffer.relocs().is_empty()).map(|code| code.code_buffer().to_vec()))
    }

    fn work(&mut self, Job { environment, region, number }: Job) -> Product {
        let (needs, bytes) = self.build(|function| emit::region(function, &environment, &region, number));
        Product { environment, number, needs, bytes }
    }
}

pub enum Compiler {
    Here { backend: Box<Backend>, product: Option<Product> },
    Background { jobs: Sender<Job>, products: Receiver<Product>, in_hand: usize },
}

impl Compiler {
    pub fn new(backend: Backend, background: bool) -> Self {
        if background && std::thread::available_parallelism().is_ok_and(|count| count.get() > 1) {
            let ((jobs, inbox), (outbox, products)) = (channel(), channel());
            let mut backend = Backend { target: backend.target.clone(), context: Context::new() };
            let work = move || inbox.iter().try_for_each(|job| outbox.send(backend.work(job)).ok());
            if std::thread::Builder::new().name("compiler".into()).stack_size(STACK_BYTES).spawn(work).is_ok() {
                return Self::Background { jobs, products, in_hand: 0 };
            }
        }
        Self::Here { backend: Box::new(backend), product: None }
    }

    /// Whether a job would be begun soon. A second one waits, so that the thread need not.
    pub fn has_room(&self) -> bool {
        match self {
            Self::Here { product, .. } => product.is_none(),
            Self::Background { in_hand, .. } => *in_hand < 2,
        }
    }

    pub fn submit(&mut self, job: Job) {
        match self {
            Self::Here { backend, product } => *product = Some(backend.work(job)),
            Self::Background { jobs, in_hand, .. } => *in_hand += usize::from(jobs.send(job).is_ok()),
        }
    }

    #[inline]
    pub fn collect(&mut self) -> Option<Product> {
        match self {
            Self::Here { product, .. } => product.take(),
            Self::Background { in_hand: 0, .. } => None,
            Self::Background { products, in_hand, .. } => products.try_recv().ok().inspect(|_| *in_hand -= 1),
        }
    }
}

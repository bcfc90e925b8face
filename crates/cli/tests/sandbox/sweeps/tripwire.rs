//! A relay between one run and the sandbox, which stalls the writes that the run is to die at.
//!
//! `sandbox inject hold` counts calls, and a rerun repeats some, such as those for the lock. This
//! knows each write by its content, so every run gets further than the last and none is passed over.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::JoinHandle;

use super::wire::{Call, Request};

/// Of the write's taking effect. Either way the run gets no reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Before,
    After,
}

/// Asked once for each new write. The next runs that send it die on these sides, one each.
pub type Choice = Box<dyn FnMut(&Call) -> Vec<Side> + Send>;

/// What the relays of one command's runs share.
pub struct Ledger {
    choose: Choice,
    /// By write, and for bookkeeping by how often the run had sent it: it opens and closes a run.
    due: BTreeMap<(Call, usize), Vec<Side>>,
    sent_in_run: Vec<Call>,
    is_run_over: bool,
    pub stalled: Vec<(Side, Call)>,
    /// The writes that reached the sandbox.
    pub forwarded: usize,
}

impl Ledger {
    pub fn new(choose: Choice) -> Arc<Mutex<Self>> {
        let (due, sent_in_run, stalled) = Default::default();
        Arc::new(Mutex::new(Self { choose, due, sent_in_run, is_run_over: false, stalled, forwarded: 0 }))
    }

    pub fn distinct_writes(&self) -> usize {
        self.due.len()
    }

    /// Whether the next run would wait for listings to show something that this one was about to make.
    pub fn has_intended(&self) -> bool {
        self.sent_in_run.iter().any(|call| call.parameters.contains("/intent/"))
    }

    fn judge(&mut self, call: &Call) -> Option<Side> {
        let repeats = self.sent_in_run.iter().filter(|sent| *sent == call && call.is_bookkeeping()).count();
        self.sent_in_run.push(call.clone());
        let due = self.due.entry((call.clone(), repeats)).or_insert_with(|| (self.choose)(call));
        let side = (!due.is_empty()).then(|| due.remove(0));
        self.stalled.extend(side.map(|side| (side, call.clone())));
        self.forwarded += usize::from(side != Some(Side::Before));
        side
    }
}

/// Drop it after the run has ended. That waits for the calls that are still under way.
pub struct Tripwire {
    pub address: SocketAddr,
    ledger: Arc<Mutex<Ledger>>,
    listener: Option<JoinHandle<()>>,
}

impl Tripwire {
    pub fn lay(ledger: &Arc<Mutex<Ledger>>, sandbox: String) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, shared) = (listener.local_addr().unwrap(), Arc::clone(ledger));
        let mut state = ledger.lock().unwrap();
        (state.sent_in_run, state.is_run_over) = (Vec::new(), false);
        let listen = move || {
            let (ledger, sandbox) = (&*shared, &sandbox);
            std::thread::scope(|scope| {
                for client in
                    listener.incoming().flatten().take_while(|_| !ledger.lock().unwrap().is_run_over)
                {
                    scope.spawn(move || drop(relay(client, ledger, sandbox)));
                }
            });
        };
        Self { address, ledger: Arc::clone(ledger), listener: Some(std::thread::spawn(listen)) }
    }

    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap()
    }
}

impl Drop for Tripwire {
    fn drop(&mut self) {
        self.ledger().is_run_over = true;
        drop(TcpStream::connect(self.address));
        drop(self.listener.take().map(JoinHandle::join));
    }
}

fn relay(mut client: TcpStream, ledger: &Mutex<Ledger>, sandbox: &str) -> io::Result<()> {
    let request = Request::read(&client)?;
    match request.as_write().and_then(|call| ledger.lock().unwrap().judge(&call)) {
        None => return client.write_all(&request.send_to(sandbox)?),
        Some(Side::After) => drop(request.send_to(sandbox)?),
        Some(Side::Before) => {}
    }
    io::copy(&mut client, &mut io::sink()).map(drop)
}

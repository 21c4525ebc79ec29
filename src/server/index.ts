export { listen, type Server } from './server.js';
